"""PPT is read here, since anydoc loses its slide boundaries, tables, links and superscripts.

Names in comments are from Microsoft's specifications [MS-PPT] and [MS-ODRAW].
"""
