"""What a player is, how it is named and asked, and the loop that lets players move."""
