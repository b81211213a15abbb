"""Programs and specs that use kgen as any project would."""
