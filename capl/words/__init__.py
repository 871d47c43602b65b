"""Word intelligibility after Pongkittiphan et al.: which words listeners will miss."""
