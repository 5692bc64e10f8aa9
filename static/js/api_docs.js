// drf-spectacular's own page has an inline script and styles, which the content security policy forbids.
const domNode = document.getElementById("docs");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, deepLinking: true, validatorUrl: null });
