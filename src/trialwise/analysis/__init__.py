"""One session, one table or a population, analysed in memory."""
