<template>
  <main>
    <Card>
      <i>In stock</i>
    </Card>
    <NuxtLink to="/">From a library</NuxtLink>
  </main>
</template>
