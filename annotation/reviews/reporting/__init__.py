"""What follows screening: full texts, the PRISMA diagram, and decisions in files."""
