"""Sound to features: spectra, MFCCs and the ends of speech."""
