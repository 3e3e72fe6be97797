exports_files(["python_stub.sh"])
