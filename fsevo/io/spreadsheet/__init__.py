"""Cell-level parsing of irregular tables: titles, headers, summary rows and number formats."""
