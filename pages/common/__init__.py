"""What pages share that needs the workspace, which components may not touch."""
