"""GOAL, the text format of LogGOPSim: reading it into a graph, and writing a graph as it."""
