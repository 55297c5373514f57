"""What every part needs: errors, messages, files, checked settings, registries and parallel work."""
