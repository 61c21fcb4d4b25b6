"""The survey's page, the server that receives its reports, and the file that keeps them."""
