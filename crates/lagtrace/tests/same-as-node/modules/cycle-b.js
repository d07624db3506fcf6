module.exports = { ...require('./cycle-a') };
