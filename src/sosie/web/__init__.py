"""What every server of sosie needs: a listener, guards and a durable file."""
