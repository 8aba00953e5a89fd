<script setup>
const sizes = ["Small", "Large"];
</script>

<template>
  <article>
    <h2>
      <b>Jam</b>
    </h2>
    <slot />
    <p v-if="sizes.length === 1">{{ sizes[0] }}</p>
    <p v-else>{{ sizes[1] }}</p>
    <ul>
      <li>Sweet</li>
      <li>Sharp</li>
    </ul>
    <small class="weight">{{ "340 g" }}</small>
    <small class="price">{{ "5 euros" }}</small>
  </article>
</template>
