<script lang="ts">
  import type { Snippet } from "svelte";

  const { children }: { children: Snippet } = $props();
</script>

<article>
  <h2>
    <b>Jam</b>
  </h2>
  {@render children()}
</article>
