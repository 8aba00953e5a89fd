export default { compatibilityDate: "2026-01-01", devtools: { enabled: false }, telemetry: false };
