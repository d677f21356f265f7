"""What makes the graph run itself: the inbox, the sensors, the automation condition and the checks of age."""
