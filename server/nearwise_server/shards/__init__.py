"""Collections whose rows are spread over Ray actors."""
