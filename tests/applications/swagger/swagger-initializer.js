window.onload = () =>
  SwaggerUIBundle({
    url: "openapi.json",
    dom_id: "#swagger-ui",
    layout: "StandaloneLayout",
    presets: [SwaggerUIBundle.presets.apis, SwaggerUIStandalonePreset],
    deepLinking: true,
    validatorUrl: null,
  });
