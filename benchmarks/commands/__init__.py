"""Every command, on generated data that nothing was tuned on."""
