//! What the hardware and the software agree on, each fact written once.
