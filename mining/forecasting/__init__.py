"""Forecasting a measure over time."""
