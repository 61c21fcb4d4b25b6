"""The public functions and their results, which `sosie` exports lazily."""
