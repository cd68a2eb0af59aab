# With its lock, a sample of format 1 that has Windows' own fields. Never regenerate the lock.
framework: tensorflow==2.10
cudnn: 8.6
target: {os: windows}
