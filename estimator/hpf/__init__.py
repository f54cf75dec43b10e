"""What an HPF compiler makes of a sequential program: partitioned loops, and transfers."""
