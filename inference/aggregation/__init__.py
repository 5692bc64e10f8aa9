"""From votes to targets: workers' reliability, sentences' likely answers, and when to stop asking."""
