"""Appeals, and the people who decide them."""
