"""What every step shares: errors, progress, arrays, executors, and clouds and maps in memory."""
