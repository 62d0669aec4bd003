"""Text documents, slides and workbooks in their Office and OpenDocument forms, EPUB and RTF."""
