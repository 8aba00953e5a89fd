export default { components: true, telemetry: false };
