// A browser that was logged out or shut out gets 401 for every callback. The reloaded page says why.
{
  const plainFetch = window.fetch;
  window.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (response.status !== 401) return response;
    window.location.reload();
    return new Promise(() => {}); // so that Dash reports no error meanwhile
  };
}
