require('@oclif/core').execute({ dir: __dirname });
