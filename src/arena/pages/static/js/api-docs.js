// @ts-expect-error: the Swagger UI script defines this global.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null });
