"""The product, in six domains. Beside them are the file formats and commands, which need no Django."""
