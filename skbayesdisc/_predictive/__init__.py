"""What a posterior says about a table's labels."""
