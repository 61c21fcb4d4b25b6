"""The public results, each as JSON, as text for the terminal and as one page of HTML."""
