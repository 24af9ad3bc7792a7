"""The methods without a network that Khan et al. (2020) compare, and difference of Gaussians."""
