"""What every part needs: errors, files, checked settings, registries and progress."""
