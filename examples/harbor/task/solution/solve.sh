#!/bin/sh
awk '{ total += $1 } END { print total }' /app/numbers >/app/total
