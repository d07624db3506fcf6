exports['passedOn'] = 6;
