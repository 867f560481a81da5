"""Signs PDF reports and checks signed copies. Only this package imports pyHanko."""
