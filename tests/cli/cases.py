import sys

TABLE = "name,x,y,kind\na,0,0,low\nb,0,1,low\nc,0,3,high\nd,9,0,high\ne,9,2,high\nf,9,3,high\n"
COMMAND = [sys.executable, "-m", "certify"]
