"""The connector for Windows file shares, which speaks SMB itself and needs no mount."""
