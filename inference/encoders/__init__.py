"""Pretrained BERT-style encoders: loading them, feeding them, running them and fine-tuning them."""
