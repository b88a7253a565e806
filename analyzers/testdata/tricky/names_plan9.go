package main

// Nor this one.
var slugReplacer = 1
