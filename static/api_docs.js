"use strict";

// Without a validator, the page calls no other server.
const docs = document.getElementById("docs");
SwaggerUIBundle({ domNode: docs, url: docs.dataset.schema, validatorUrl: null });
