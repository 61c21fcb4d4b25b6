"""A made-up table and a made-up survey, to try sosie on."""
