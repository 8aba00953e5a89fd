<script setup>
import Card from "./Card.vue";
</script>

<template>
  <main>
    <Card>
      <i>In stock</i>
    </Card>
  </main>
</template>
