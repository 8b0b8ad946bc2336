import { Settings } from './settings.js';

describe('the settings for public use', () => {
  it('write origins as browsers do', () => {
    const CORS_ORIGINS = ' HTTPS://App.Example:443/ , http://[::1]:3000,capacitor://localhost,*,';
    expect(new Settings({ CORS_ORIGINS }).corsOrigins).toEqual([
      'https://app.example',
      'http://[::1]:3000',
      'capacitor://localhost',
      '*',
    ]);
  });

  it('never make everything public by a stray comma', () => {
    expect(new Settings({ PUBLIC_READ_PREFIXES: ',a:, ,' }).publicReadPrefixes).toEqual(['a:']);
  });

  it.each([
    ['CORS_ORIGINS', 'example.com'],
    ['CORS_ORIGINS', 'localhost:3000'],
    ['CORS_ORIGINS', 'https://*.example.com'],
    ['CORS_ORIGINS', 'https://example.com/app'],
    ['CORS_ORIGINS', 'null'],
    ['PUBLIC_READ_PREFIXES', 'post:*'],
    ['PUBLIC_INCREMENT_PREFIXES', '*'],
    ['PUBLIC_INCREMENT_LIMIT', '60'],
    ['PUBLIC_MAX_AGE_SECONDS', '-1'],
  ])('refuse %s=%s by name', (name, value) => {
    expect(() => new Settings({ [name]: value })).toThrow(new RegExp(`^${name} `));
  });
});
