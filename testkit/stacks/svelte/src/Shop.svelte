<script>
  import Card from "./Card.svelte";
</script>

<main>
  <Card>
    <i>In stock</i>
  </Card>
</main>
