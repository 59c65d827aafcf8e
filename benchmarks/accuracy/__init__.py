"""The default model beside other classifiers, with learning curves."""
